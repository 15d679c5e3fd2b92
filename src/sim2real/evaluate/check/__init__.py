"""Whether a policy is fit to deploy and, if it is not, which mistake its contract has."""
