"""The panes and bars. They draw only the lines on screen, and send only those that changed."""
