"""The `scinti` command: one thin file per subcommand."""
