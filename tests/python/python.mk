# A test asks the type checker what it makes of a user's calls.
PIP_TEST += $(filter mypy==%,$(PIP_LINT))
