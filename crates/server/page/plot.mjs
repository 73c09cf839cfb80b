// Draws a reading's line and its gaps, as the hub has laid them out.
import { element } from './text.mjs';

/** @typedef {{ width: number, height: number, lines: number[][][], gaps: number[][], start: string, end: string, sentences: string[] }} Plot */

/** @type {(tag: string, attributes: Record<string, string | number>, ...children: Element[]) => Element} */
function shape(tag, attributes, ...children) {
  const made = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, `${value}`);
  made.append(...children);
  return made;
}

/** @param {Plot} plot */
export function plotted({ width, height, lines, gaps, start, end, sentences }) {
  const drawing = shape('svg', { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: 'none', role: 'img', 'aria-label': sentences[0] },
    ...gaps.map(([x, across]) => shape('rect', { x, width: across, height })),
    ...lines.map((points) => shape('polyline', { points: points.join(' ') })));
  const edges = element('div', { className: 'edges' }, element('small', {}, start), element('small', {}, end));
  return [drawing, edges, element('figcaption', {}, element('p', {}, sentences[0]), ...sentences.slice(1).map((gap) => element('small', {}, gap)))];
}
