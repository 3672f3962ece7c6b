"""What else a derivation states: KKT cases, strong duality, kernel forms and update rules."""
