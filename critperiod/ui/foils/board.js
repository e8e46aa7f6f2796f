// Makes a Board one of the page's live controls. Its position is the list of its objects' cells.

const boards = new WeakMap(); // by the component's root, which Streamlit keeps between runs

export default function ({ parentElement, data }) {
  if (!boards.has(parentElement)) {
    const board = new Board({
      label: "Scene",
      side: data.side,
      onMove: (cells) => live.move("board", cells),
      onRelease: () => live.release(),
    });
    parentElement.append(board.element);
    boards.set(parentElement, board);
  }
  const board = boards.get(parentElement);
  const isRebuilt = board.count !== data.things.length; // another study has other scenes
  board.show(data.things, live.addControl("board", board.element, data, isRebuilt));
}
