"""Example cohorts and known circuits."""
