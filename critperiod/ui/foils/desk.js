// Keeps this tab's first desk token, and offers it whenever the server starts with another.

export default function ({ data: token, setStateValue }) {
  const kept = sessionStorage.getItem("critperiod-desk") ?? token;
  sessionStorage.setItem("critperiod-desk", kept);
  if (kept !== token) setStateValue("token", kept);
}
