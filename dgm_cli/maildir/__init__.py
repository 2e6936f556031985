"""Changing Maildirs and messages without ever losing one."""
