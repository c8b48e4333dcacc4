import click

from scinti.discover.protocol_file import example


@click.command()
def protocol() -> None:
    """Print a protocol to start from. It holds a department's name, default settings and normal ranges.

    \b
    Example:
      scinti protocol > ours.toml
      scinti extract scans/ --protocol ours.toml --report report/
    """
    click.echo(example(), nl=False)
