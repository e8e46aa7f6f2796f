"""Our own foils: composing a group, auditing a family of them, and exporting one."""
