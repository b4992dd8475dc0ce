from toxaudit.dashboard.shell import main

main()
