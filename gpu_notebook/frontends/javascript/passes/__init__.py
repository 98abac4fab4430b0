"""The analyses and passes that give each number of a translated kernel a dtype."""
