"""Opening, recognising and writing files, whatever they hold."""
