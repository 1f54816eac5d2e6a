"""Reports, and the servers that they go to. Only this folder needs the `pacs` extra."""
