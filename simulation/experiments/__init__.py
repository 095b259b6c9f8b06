"""What every experiment needs: sweeps, statistics, scenarios and reports."""
