// The page's words, and making elements. Nothing on the page is ever parsed as HTML.

/** @type {Record<string, [english: string, chinese: string]>} */
const WORDS = {
  home: ['Home', '我的家'], scenes: ['Scenes', '场景'], boards: ['Boards', '开发板'], commands: ['Recent commands', '最近的指令'],
  notifications: ['Notifications', '通知'], routine: ['Routine', '自动化'], undo: ['Undo', '撤销'],
  later_hint: ['The scene waits, and its rest has not run yet.', '场景正在等待，后续步骤尚未执行。'],
  sealed: ['Sealed', '已加密'], unsealed: ['Not sealed', '未加密'],
  no_room: ['Elsewhere', '其他'], no_commands: ['None yet', '暂无'], no_devices: ['No board has announced a device yet.', '还没有开发板上报设备。'],
  token: ['Token', '访问令牌'], token_hint: ['Make one in the app, or with', '请在应用中创建，或运行'], bad_token: ['That token is not valid', '令牌无效'],
  sign_in: ['Open', '进入'], sign_out: ['Sign out', '退出'], live: ['Live', '实时'], reconnecting: ['Hub unreachable. Trying again…', '连不上中枢，正在重试…'],
  viewer: ['viewer', '只读'], operator: ['operator', '可控制'], owner: ['owner', '主人'],
  asks: ['asks for approval', '请求批准'], approve: ['Approve', '同意'], decline: ['Decline', '拒绝'],
  online: ['Online', '在线'], offline: ['Offline', '离线'], virtual: ['virtual', '虚拟'], devices: ['Devices:', '设备：'], waiting: ['Waiting…', '等待确认…'],
  confirmed: ['Confirmed', '已确认'], refused: ['Not done', '未执行'], unknown: ['Unknown', '结果未知'], mixed: ['Partly done', '部分完成'],
  input_required: ['Asked for approval', '等待批准'], in_progress: ['On its way', '正在运行'],
  in_progress_hint: ['The device was still moving when it answered.', '设备回应时仍在移动，尚未到位。'],
  unknown_hint: ['No answer came in time. It may have been done.', '没有及时收到回应，可能已经执行。'],
  may_still_run_hint: ['No answer came in time. It may have been done, and may still be done later.', '没有及时收到回应，可能已经执行，也可能稍后才执行。'],
  gateway_hint: ['On its gateway’s word: the device itself cannot be asked.', '这是网关的说法，无法向设备本身核实。'],
  superseded_hint: ['A later command to the device took its place.', '这台设备收到了更新的指令，这一条已被取代。'],
  not_sent_hint: ['The hub could not be reached in time. It will not run later.', '没能及时连上中枢，之后也不会执行。'],
  answer_lost: ['The hub did not confirm your answer.', '中枢没有确认收到你的回答。'],
  offline_hint: ['Nothing was sent. Check its power and network.', '指令没有发出。请检查电源和网络。'],
  true: ['Yes', '是'], false: ['No', '否'], set: ['Set', '设置'],
};

export const isChinese = navigator.language.startsWith('zh');
export const language = isChinese ? 'zh-CN' : 'en';

/**
 * One of the page's own words. Those for devices and commands come from the hub.
 * @param {string} word
 */
export const say = (word) => (Object.hasOwn(WORDS, word) ? WORDS[word][isChinese ? 1 : 0] : word);

/**
 * Any JSON value as text. A template would call its `toString`, which a caller can replace.
 * @param {unknown} value
 */
export const textOf = (value) => (typeof value === 'string' ? value : JSON.stringify(value) ?? '');

/** @param {import('./hub.mjs').Words} words */
export const sayCommand = ({ action, values }) => `${action} ${values}`.trim();

/**
 * A field's value as a person reads it.
 * @type {(field: import('./hub.mjs').Field, value: unknown) => string}
 */
export function sayValue({ options, unit }, value) {
  if (value === undefined || value === null) return '–';
  const label = options.find((option) => option.value === value)?.label;
  return label ?? (typeof value === 'boolean' ? say(`${value}`) : [textOf(value), unit].filter(Boolean).join(' '));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {Array<Node | string>} children
 */
export function element(tag, properties, ...children) {
  const made = document.createElement(tag);
  Object.assign(made, properties).append(...children);
  return made;
}

/**
 * A device that is still moving has not done it yet, although its command is confirmed.
 * @param {import('./hub.mjs').Result} result
 */
export function outcomeOf(result) {
  const outcome = result.success ? 'confirmed' : result.outcome ?? 'mixed';
  const isMoving = [result, ...(result.details ?? [])].some((part) => part.in_progress);
  return outcome === 'confirmed' && isMoving ? 'in_progress' : outcome;
}

/**
 * What a result, or any command in it, adds to its outcome.
 * @param {import('./hub.mjs').Result} result
 */
export function caveats(result) {
  const parts = [result, ...(result.details ?? [])];
  const hints = {
    may_still_run_hint: parts.some((part) => part.may_still_run),
    in_progress_hint: parts.some((part) => part.in_progress),
    superseded_hint: parts.some((part) => part.code === 'superseded'),
    gateway_hint: parts.some((part) => part.evidence === 'gateway'),
    later_hint: Boolean(result.later),
    not_sent_hint: result.code === 'not_sent',
  };
  return Object.entries(hints).filter(([, applies]) => applies).map(([hint]) => say(hint));
}

/**
 * @param {HTMLElement} line
 * @param {import('./hub.mjs').Result} [result]  none while the command is under way
 */
export function showOutcome(line, result) {
  const outcome = result ? outcomeOf(result) : 'waiting';
  line.dataset.outcome = outcome;
  line.title = result?.error ?? '';
  // The hub's own sentences are written for a model, and in English.
  const usual = `${outcome}_hint` in WORDS ? say(`${outcome}_hint`) : line.title;
  const special = result ? caveats(result) : [];
  const sentences = outcome === 'mixed' || special.length === 0 ? [usual, ...special] : special;
  line.replaceChildren(element('b', {}, say(outcome)), ` ${sentences.join(' ')}`);
}
