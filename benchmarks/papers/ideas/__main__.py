from toxaudit.cli.main import main

main()
