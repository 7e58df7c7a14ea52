"""The plain recurrences, written to be read. The tests check them by enumeration, and every kernel against them."""
