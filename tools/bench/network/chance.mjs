// Seeded choices.
import { uniformFloat64 } from 'pure-rand/distribution/uniformFloat64';
import { mersenne } from 'pure-rand/generator/mersenne';

export class Chance {
  #generator;

  /** @param {number} seed */
  constructor(seed) {
    this.#generator = mersenne(seed);
  }

  /**
   * @param {number} least
   * @param {number} most
   */
  between(least, most) {
    return least + (most - least) * uniformFloat64(this.#generator);
  }

  /**
   * @template T
   * @param {T[]} items
   */
  oneOf(items) {
    return items[Math.floor(this.between(0, items.length))];
  }
}
