"""What every command checks as it is parsed."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand, TyperOption


class Command(TyperCommand):
    """A command that refuses a repeated option of one value, where the parser would keep only the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Count the options, and then parse as usual."""
        _, _, given = self.make_parser(ctx).parse_args(list(args))  # a copy, since parsing empties the list
        for option, count in Counter(given).items():
            if count > 1 and isinstance(option, TyperOption) and not (option.multiple or option.is_flag):
                ctx.fail(f"{' / '.join(option.opts)} takes one value, but is given {count} times.")
        return super().parse_args(ctx, args)
