// How soon the page can be used in a small home and a large one.
import { chromium } from 'playwright-core';
import { listen } from './crowd.mjs';
import { homeOf, median, printTable } from './figures.mjs';
import { scratchFile } from './process.mjs';

const ROUNDS = 5;

/** @type {(browser: import('playwright-core').Browser, hub: { url: string, token: string }, slowdown: number) => Promise<number[]>} */
async function visit(browser, { url, token }, slowdown) {
  const page = await browser.newPage({ viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true, locale: 'en' });
  await (await page.context().newCDPSession(page)).send('Emulation.setCPUThrottlingRate', { rate: slowdown });
  await page.addInitScript(`sessionStorage.setItem('token', ${JSON.stringify(token)})`);
  await page.goto(new URL('/', url).href, { waitUntil: 'commit' });
  await page.locator('article').first().waitFor();
  const figures = [Number(await page.evaluate('performance.now()')), await page.locator('*').count()];
  await page.close();
  return figures;
}

export async function page() {
  const browser = await chromium.launch({ executablePath: '/usr/bin/chromium' });
  const hubs = await Promise.all([30, 1000].map((count) => listen(['--home', scratchFile(homeOf(count, 4))])));
  /** @type {number[][][]} */
  const rounds = [];
  /** @param {number} home */
  const measure = async (home) => [...(await visit(browser, hubs[home], 1)), ...(await visit(browser, hubs[home], 4))];
  while (rounds.length < ROUNDS) rounds.push([await measure(0), await measure(1)]);
  await Promise.all([browser.close(), ...hubs.map((hub) => hub.stop())]);
  const rows = ['From the address to the first cards (ms)', 'Elements', 'The first again, with the processor four times slower'].map((title, figure) => {
    const [small, large] = [0, 1].map((home) => median(rounds.map((round) => round[home][figure])));
    return [title, small, large, large / small];
  });
  printTable('The page', [['', '30 devices', '1,000 devices', 'Ratio'], ...rows]);
}
