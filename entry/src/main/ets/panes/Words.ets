/** The compiler resolves `$r` names, so words that are chosen at run time need a table. */
const WORDS: Record<string, Resource> = {
  'hub': $r('app.string.hub'),
  'node': $r('app.string.node'),
  'demo': $r('app.string.demo'),
  'hub_hint': $r('app.string.hub_hint'),
  'node_hint': $r('app.string.node_hint'),
  'demo_hint': $r('app.string.demo_hint'),
  'home': $r('app.string.home'),
  'assistant': $r('app.string.assistant'),
  'activity': $r('app.string.activity'),
  'boards': $r('app.string.boards'),
  'connect': $r('app.string.connect'),
  'settings': $r('app.string.settings'),
  'online': $r('app.string.online'),
  'offline': $r('app.string.offline'),
  'paired': $r('app.string.paired'),
  'waiting': $r('app.string.waiting'),
  'confirmed': $r('app.string.confirmed'),
  'refused': $r('app.string.refused'),
  'unknown': $r('app.string.unknown'),
  'may_still_run': $r('app.string.may_still_run'),
  'by_gateway': $r('app.string.by_gateway'),
  'superseded': $r('app.string.superseded'),
  'repeat': $r('app.string.repeat'),
  'mixed': $r('app.string.mixed'),
  'failed': $r('app.string.failed'),
  'input_required': $r('app.string.input_required'),
  'is_on': $r('app.string.is_on'),
  'is_off': $r('app.string.is_off'),
  'is_open': $r('app.string.is_open'),
  'is_closed': $r('app.string.is_closed'),
  'is_locked': $r('app.string.is_locked'),
  'is_unlocked': $r('app.string.is_unlocked'),
  'is_not_fully_locked': $r('app.string.is_not_fully_locked'),
  'on': $r('app.string.on'),
  'off': $r('app.string.off'),
  'open': $r('app.string.open'),
  'close': $r('app.string.close'),
  'lock': $r('app.string.lock'),
  'unlock': $r('app.string.unlock'),
  'toggle': $r('app.string.toggle'),
  'get_status': $r('app.string.get_status'),
  'brightness': $r('app.string.brightness'),
  'color_temperature': $r('app.string.color_temperature'),
  'temperature': $r('app.string.temperature'),
  'position': $r('app.string.position'),
  'speed': $r('app.string.speed'),
  'mode': $r('app.string.mode'),
  'humidity': $r('app.string.humidity'),
  'battery': $r('app.string.battery'),
  'auto': $r('app.string.auto'),
  'cool': $r('app.string.cool'),
  'heat': $r('app.string.heat'),
  'dry': $r('app.string.dry'),
  'fan': $r('app.string.fan'),
  'idle': $r('app.string.idle'),
  'listening': $r('app.string.listening'),
  'thinking': $r('app.string.thinking'),
  'speaking': $r('app.string.speaking'),
  'listen_off': $r('app.string.listen_off'),
  'listen_loopback': $r('app.string.listen_loopback'),
  'listen_lan': $r('app.string.listen_lan'),
  'viewer': $r('app.string.viewer'),
  'operator': $r('app.string.operator'),
  'owner': $r('app.string.owner'),
  'model': $r('app.string.model'),
  'voice': $r('app.string.voice'),
  'baseUrl': $r('app.string.base_url'),
  'apiKey': $r('app.string.api_key'),
  'speechUrl': $r('app.string.speech_url'),
  'speechKey': $r('app.string.speech_key'),
  'recognitionModel': $r('app.string.recognition_model'),
  'speechModel': $r('app.string.speech_model')
};

/** A word that the app does not know, such as a new kind's action, is shown as it is. */
export function say(word: string): ResourceStr {
  const key = word.replace(new RegExp('^set_'), '');
  return Object.keys(WORDS).includes(key) ? WORDS[key] : word;
}

export function colourOf(outcome: string): Resource {
  if (outcome === 'confirmed' || outcome === 'online') {
    return $r('app.color.good');
  }
  return ['refused', 'offline', 'superseded', 'failed'].includes(outcome) ? $r('app.color.problem') : $r('app.color.doubt');
}
