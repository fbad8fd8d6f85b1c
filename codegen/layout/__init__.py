"""Layout analysis that both targets share: pure functions of views."""
