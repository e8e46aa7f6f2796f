// Tells the server the owner's key if this browser has it, and stores one that was typed.

function storedKey({ name, typed }) {
  try {
    // Another site could frame the app to steer the owner's clicks. Reading its address throws.
    if (top.location.origin !== location.origin) return null;
    if (typed) localStorage.setItem(name, typed);
    return localStorage.getItem(name);
  } catch {
    return null; // also where storage is blocked
  }
}

export default function ({ data, setStateValue }) {
  function answer() {
    window.ownerKey = storedKey(data) ?? data.typed ?? ""; // the live parts send it too
    const isNews = data.hasKey === null || (!data.hasKey && window.ownerKey);
    if (isNews) setStateValue("key", window.ownerKey);
  }
  const onStored = (event) => event.key === data.name && answer(); // by another tab
  answer();
  addEventListener("storage", onStored);
  return () => removeEventListener("storage", onStored);
}
