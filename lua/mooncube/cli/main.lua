---The script that the `mooncube` command runs.
os.exit(require("mooncube.cli.commands").run({ ... }))
