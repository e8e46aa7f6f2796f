// On a phone the menu lies in a drawer over the page. Streamlit leaves it open after a choice.

window.closeDrawer ??= (click) => {
  if (click.target.closest("[data-testid=stSidebarNavLink]")) {
    document.querySelector("[data-testid=stSidebarCollapseButton] button")?.click();
  }
};
document.addEventListener("click", window.closeDrawer);
