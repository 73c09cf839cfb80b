// Following the home. The tabs of one token share one stream, since a browser has only six connections to the hub.
// One tab leads and passes on what it hears. Web Locks could choose it, but plain HTTP on a LAN does not have them.
import { TokenRefused, events, readUpdate } from './hub.mjs';
import { language } from './text.mjs';

/** @import { Update } from './hub.mjs' */
/**
 * @typedef {{ kind: 'update', update: Update } | { kind: 'lost' } | { kind: 'refused' }} News
 * @typedef {(News | { kind: 'joining' | 'checking' | 'leading' | 'leaving' }) & { from: number }} Message
 */

const RETRY_MS = 1500;
const CHECK_EVERY_MS = 2000;
/** A leader that takes longer to reply may be frozen or gone. */
const REPLY_MS = 250;

export class Feed {
  #id = Math.random();
  #tabs = new BroadcastChannel(`home ${language} ${sessionStorage.getItem('token') ?? ''}`);
  #show;
  #checks = 0;
  #takeover = 0;
  /** @type {{ stream: AbortController } | undefined} Set while this tab leads. */
  #lead;
  /** @type {News | undefined} All that a tab which joins needs to know. */
  #whole;
  #ended = new AbortController();

  /** @param {(news: News) => void} show */
  constructor(show) {
    this.#show = show;
    this.#tabs.onmessage = ({ data }) => this.#hear(data);
    this.#checks = setInterval(() => this.#callLeader(this.#whole ? 'checking' : 'joining'), CHECK_EVERY_MS);
    const { signal } = this.#ended;
    window.addEventListener('pagehide', () => this.#leave(), { signal });
    document.addEventListener('freeze', () => this.#leave(), { signal });
    this.#callLeader('joining');
  }

  /** @param {News | { kind: Message['kind'] }} message */
  #post(message) {
    this.#tabs.postMessage({ ...message, from: this.#id });
  }

  /** @param {'joining' | 'checking'} kind */
  #callLeader(kind) {
    if (this.#lead) return this.#post({ kind: 'leading' });
    this.#post({ kind });
    clearTimeout(this.#takeover);
    this.#takeover = setTimeout(() => this.#follow(), REPLY_MS);
  }

  /** @param {Message} message */
  #hear(message) {
    if (message.kind === 'joining' || message.kind === 'checking') {
      if (this.#lead) this.#post((message.kind === 'joining' && this.#whole) || { kind: 'leading' });
      return;
    }
    if (message.kind === 'leaving') return this.#callLeader('joining');
    clearTimeout(this.#takeover);
    // Of two leaders, the one with the lower id stays.
    if (this.#lead && message.from > this.#id) return this.#post({ kind: 'leading' });
    if (this.#lead) {
      this.#stopLeading();
      this.#callLeader('joining');
    }
    if (message.kind === 'update' || message.kind === 'lost' || message.kind === 'refused') this.#take(message);
  }

  async #follow() {
    const lead = { stream: new AbortController() };
    this.#lead = lead;
    while (this.#lead === lead) {
      lead.stream = new AbortController();
      try {
        for await (const data of events(`page/events?language=${language}`, lead.stream)) this.#announce({ kind: 'update', update: readUpdate(data) });
      } catch (error) {
        if (error instanceof TokenRefused) return this.#announce({ kind: 'refused' });
        lead.stream.abort();
        reportError(error);
      }
      if (this.#lead === lead) this.#announce({ kind: 'lost' });
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }

  /** @param {News} news */
  #announce(news) {
    this.#post(news);
    this.#take(news);
  }

  /** @param {News} news */
  #take(news) {
    if (news.kind !== 'update' || news.update.outline) {
      this.#whole = news;
    } else if (this.#whole?.kind === 'update') {
      const changed = new Map(news.update.devices.map((device) => [device.device_id, device]));
      const devices = this.#whole.update.devices.map((device) => changed.get(device.device_id) ?? device);
      this.#whole = { kind: 'update', update: { ...news.update, outline: this.#whole.update.outline, devices } };
    }
    if (news.kind === 'refused') this.#end();
    try {
      this.#show(news);
    } catch (error) {
      // A fault in drawing says nothing about the hub.
      reportError(error);
    }
  }

  #stopLeading() {
    this.#lead?.stream.abort();
    this.#lead = undefined;
  }

  #leave() {
    if (this.#lead) this.#post({ kind: 'leaving' });
    this.#stopLeading();
    this.#whole = undefined;
  }

  #end() {
    this.#stopLeading();
    clearInterval(this.#checks);
    clearTimeout(this.#takeover);
    this.#ended.abort();
    this.#tabs.close();
  }
}
