// The real app on a mocked board, with a screen that records what its pages build.
// It draws everything again at each look, so it says nothing of layout or of ArkUI's change tracking.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { loadWithArkUi } from '../host/load.mjs';
import { ROOT, until } from './hubs.mjs';

const COMPONENTS = ['Button', 'Column', 'Divider', 'Flex', 'Polyline', 'Rect', 'Row', 'Scroll', 'Shape', 'Slider', 'Span', 'Text', 'TextInput'];
const ENUMS = ['Alignment', 'CopyOptions', 'FlexWrap', 'FontWeight', 'HorizontalAlign', 'InputType', 'SliderChangeMode', 'SliderInteraction', 'TouchType'];
/** The system's language under which each folder of resources is used. */
const LOCALES = { base: 'en-Latn-US', zh_CN: 'zh-Hans-CN' };

export function readStrings(language) {
  const { string } = JSON.parse(fs.readFileSync(`${ROOT}/entry/src/main/resources/${language}/element/string.json`));
  return new Map(string.map(({ name, value }) => [name, value]));
}

const flatten = (node) => [node, ...node.children.flatMap(flatten)];
const isEnabled = (node) => !node || (node.attributes.enabled !== false && isEnabled(node.parent));
const textOf = (node) => flatten(node).map(({ argument }) => (typeof argument === 'string' ? argument : '')).join('');

class Screen {
  #parent;
  /** The components that are on show, by their place in the tree. */
  #mounted = new Map();
  #stillMounted;
  #place = '';
  keepsOn = false;

  constructor(language) {
    const [strings, storage] = [readStrings(language), new Map()];
    this.globals = {
      ...Object.fromEntries(COMPONENTS.map((type) => [type, (argument) => this.#add(type, argument)])),
      ...Object.fromEntries(ENUMS.map((name) => [name, new Proxy({}, { get: (_, member) => member })])),
      AppStorage: { setOrCreate: (key, value) => storage.set(key, value), get: (key) => storage.get(key) },
      $r: (name) => (name.startsWith('app.string.') ? strings.get(name.slice('app.string.'.length)) ?? assert.fail(`no ${name}`) : name),
      ForEach: (items, build, keyOf) => {
        const keys = items.map((item, index) => keyOf?.(item) ?? `${index}${JSON.stringify(item)}`);
        assert.equal(new Set(keys).size, keys.length, 'ArkUI drops items whose keys repeat');
        items.forEach((item, index) => this.#within(keys[index], () => build(item, index)));
      },
      mount: (site, Struct, properties) => this.#mount(site, Struct, properties),
    };
  }

  #within(step, build) {
    const outer = this.#place;
    this.#place += `/${step}`;
    build();
    this.#place = outer;
  }

  #mount(site, Struct, properties) {
    this.#within(`${Struct.name}${site}`, () => {
      const known = this.#mounted.get(this.#place);
      const component = Object.assign(known ?? new Struct(), properties);
      this.#stillMounted.set(this.#place, component);
      if (!known) component.aboutToAppear?.();
      component.build();
    });
  }

  #add(type, argument) {
    const node = { type, argument, attributes: {}, children: [], parent: this.#parent };
    this.#parent.children.push(node);
    const children = (build) => {
      const outer = this.#parent;
      this.#parent = node;
      build();
      this.#parent = outer;
    };
    const chain = new Proxy({}, { get: (_, name) => (value) => (name === 'children' ? children(value) : (node.attributes[name] = value), chain) });
    return chain;
  }

  #draw(id) {
    const root = (this.#parent = { attributes: {}, children: [] });
    this.#stillMounted = new Map();
    this.#mount(0, this.page);
    for (const [place, component] of this.#mounted) if (!this.#stillMounted.has(place)) component.aboutToDisappear?.();
    this.#mounted = this.#stillMounted;
    const top = id ? flatten(root).find((node) => node.attributes.id === id) : root;
    return top ? flatten(top) : [];
  }

  /** What is written on it, or on the part with this id. */
  text(id) {
    return this.#draw(id).filter(({ type }) => type === 'Text' || type === 'Button').map(textOf).join('\n');
  }

  async shows(pattern, id) {
    return until(() => pattern.exec(this.text(id))).catch(() => assert.fail(`${pattern} is not in:\n${this.text(id)}`));
  }

  /** The attributes of the first enabled component of this type whose label or placeholder matches. */
  async find(type, label, id) {
    const matches = (node) => node.type === type && isEnabled(node) && [undefined, node.argument, node.argument?.placeholder].includes(label);
    const found = until(() => this.#draw(id).find(matches)).catch(() => assert.fail(`no ${type} ${label} in:\n${this.text(id)}`));
    return (await found).attributes;
  }

  /** Whether a tap on a button with this label would do anything now. */
  canTap(label, id) {
    return this.#draw(id).some((node) => node.type === 'Button' && node.argument === label && isEnabled(node));
  }

  async tap(label, id) {
    (await this.find('Button', label, id)).onClick();
  }

  async type(text, placeholder, id) {
    (await this.find('TextInput', placeholder, id)).onChange(text);
  }
}

/** Takes the ability through its life cycle up to the first page, as the system would. */
export async function launchApp(t, board, language = 'base') {
  board.locale = LOCALES[language];
  const [app, screen] = [board.launch(), new Screen(language)];
  const load = async (file) => (await loadWithArkUi(`entry/src/main/ets/${file}.ets`, app, screen.globals)).default;
  const ability = new (await load('entryability/EntryAbility'))();
  ability.onCreate();
  ability.onWindowStageCreate({
    loadContent: async (page) => void (screen.page = await load(page)),
    getMainWindowSync: () => ({ setWindowKeepScreenOn: async (isOn) => void (screen.keepsOn = isOn) }),
  });
  ability.onForeground();
  await until(() => screen.page);
  const quit = () => ability.onDestroy().then(() => app.sever());
  t.after(quit);
  return Object.assign(screen, { app, ability, quit, model: screen.globals.AppStorage.get('appModel') });
}
