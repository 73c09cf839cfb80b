// The page in real Chromium. SCREENSHOTS=DIR keeps pictures of it.
import assert from 'node:assert/strict';
import { after, before } from 'node:test';
import { chromium } from 'playwright-core';
import { HUBS, until } from './hubs.mjs';

export const SERVE = HUBS['harmony-mcp serve'];
export const PHONE = { viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true };
/** A name for loopback that, like an address on a LAN, is not a secure context. */
export const LAN_NAME = 'hub.test';
export let browser;
before(async () => (browser = await chromium.launch({ executablePath: '/usr/bin/chromium', chromiumSandbox: false, args: [`--host-resolver-rules=MAP ${LAN_NAME} 127.0.0.1`] })));
after(() => browser.close());

export async function visit(t, hub, { token, context, origin = new URL(hub.url).origin, ...options } = {}) {
  const page = await (context?.newPage() ?? browser.newPage({ viewport: { width: 1240, height: 760 }, locale: 'en-GB', ...options }));
  const faults = [];
  page.on('request', (request) => request.url().startsWith(origin) || faults.push(request.url())).on('pageerror', (error) => faults.push(error));
  t.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(origin);
  if (token) {
    await page.getByLabel(/Token|令牌/).fill(token);
    await page.keyboard.press('Enter');
  }
  const card = (name) => page.locator('article', { has: page.getByRole('heading', { name, exact: true }) });
  const picture = (name, fullPage = true) => process.env.SCREENSHOTS && page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png`, fullPage });
  const tab = (name) => page.locator('nav').getByRole('button', { name }).click();
  return { page, card, picture, tab };
}

/** Presses until the question goes: a browser that stalls on a loaded machine rightly makes it dead again. */
export async function answerQuestion(question, name, press = 'click') {
  await question.waitFor();
  await until(async () => {
    await question.getByRole('button', { name })[press]({ timeout: 5000 }).catch(() => {});
    return question.waitFor({ state: 'detached', timeout: 1000 }).then(() => true, () => false);
  }, `an answer to ${question}`);
}

export const questionAbout = (page, words) => page.locator('.question', { hasText: words });
