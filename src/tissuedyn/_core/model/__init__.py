"""A model and what follows from it: rates, death, the ODE, fixed points and the evidence behind them."""
