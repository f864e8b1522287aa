"""What the keys do. A method named `do_<action id>` performs that action."""
