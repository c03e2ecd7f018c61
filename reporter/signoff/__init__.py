"""Statements, their chain and the policy. Knows neither MLflow nor documents."""
