// Every figure is looked up in arrays from the audit engine, one entry for each stop of a slider.
// Text is only ever set through textContent, so names stay text.

// The reply to an earlier move must not pull back a slider that has moved on since.
function conversation(root, given, send) {
  const moves = (root.moves ??= { unanswered: [], latest: null, dragging: false });
  const same = (move) => Object.keys(given).every((key) => move[key] === given[key]);
  const answered = moves.unanswered.findLastIndex(same);
  moves.unanswered = answered < 0 ? [] : moves.unanswered.slice(answered + 1);
  return {
    position: moves.dragging || moves.unanswered.length ? moves.latest : given,
    drag(position) {
      Object.assign(moves, { latest: position, dragging: true });
    },
    release() {
      moves.dragging = false;
      moves.unanswered.push(moves.latest);
      send("moved", moves.latest);
    },
  };
}

