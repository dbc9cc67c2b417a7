"""``python -m tissuedyn``."""

from tissuedyn._cli.main import main

raise SystemExit(main())
