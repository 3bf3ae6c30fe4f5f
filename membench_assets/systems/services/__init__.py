"""Memory libraries and servers."""
