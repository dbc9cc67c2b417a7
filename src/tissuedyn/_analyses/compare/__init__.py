"""Compare groups of patients: test their rules, and estimate how their forecasts differ."""
