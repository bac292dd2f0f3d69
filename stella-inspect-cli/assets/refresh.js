// Lets a view have itself built again, without importing the script that shows it.

let render = async () => {};

/** @param {() => Promise<void>} renderer @returns {void} */
export function refreshWith(renderer) {
  render = renderer;
}

/** Builds the view again. Replies that it has had are not asked for again. @returns {Promise<void>} */
export function refresh() {
  return render();
}
