// Keeps what someone has typed in this browser, through a reload or a lost connection.

// browserStore returns a map in localStorage for one kind of value, for one token of one service. Tabs share it.
export function browserStore(kind, session) {
  const prefix = `mailpool ${kind} ${JSON.stringify([location.pathname, session.name])} `;
  const unsaved = new Map(); // what the browser had no room for
  const get = (key) => unsaved.get(key) ?? JSON.parse(localStorage.getItem(prefix + key)) ?? undefined;
  return {
    get,
    unsaved,
    set(key, value) {
      try {
        localStorage.setItem(prefix + key, JSON.stringify(value));
        unsaved.delete(key);
      } catch {
        unsaved.set(key, value);
      }
    },
    delete(key) {
      localStorage.removeItem(prefix + key);
      unsaved.delete(key);
    },
    entries() {
      const stored = Object.keys(localStorage)
        .filter((key) => key.startsWith(prefix))
        .map((key) => key.slice(prefix.length));
      return [...new Set([...stored, ...unsaved.keys()])].sort().map((key) => [key, get(key)]);
    },
  };
}
