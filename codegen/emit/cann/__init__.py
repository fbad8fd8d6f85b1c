"""CANN custom-operator projects, whose host code is printed from the rules."""
