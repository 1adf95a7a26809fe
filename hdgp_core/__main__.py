from hdgp_core.cli import main

raise SystemExit(main())
