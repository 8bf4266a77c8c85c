from pumpdiag.cli.main import main

raise SystemExit(main())
