class Memory(dict):
    """A project's files, as text by path."""

    def paths(self, folder, deep):
        return [path for path in self if (path.rpartition("/")[0] or ".") == folder]

    def read(self, path):
        return self[path].encode()
