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
  'routines': $r('app.string.routines'),
  'boards': $r('app.string.boards'),
  'connect': $r('app.string.connect'),
  'settings': $r('app.string.settings'),
  'online': $r('app.string.online'),
  'offline': $r('app.string.offline'),
  'paired': $r('app.string.paired'),
  'invited': $r('app.string.invited'),
  'sealed': $r('app.string.sealed'),
  'unsealed': $r('app.string.unsealed'),
  'removed': $r('app.string.removed'),
  'join_waiting': $r('app.string.join_waiting'),
  'join_refused': $r('app.string.join_refused'),
  'join_joined': $r('app.string.join_joined'),
  'idle': $r('app.string.idle'),
  'listening': $r('app.string.listening'),
  'thinking': $r('app.string.thinking'),
  'speaking': $r('app.string.speaking'),
  'listen_off': $r('app.string.listen_off'),
  'listen_loopback': $r('app.string.listen_loopback'),
  'listen_lan': $r('app.string.listen_lan'),
  'xiaozhi_off': $r('app.string.xiaozhi_off'),
  'xiaozhi_connecting': $r('app.string.xiaozhi_connecting'),
  'xiaozhi_connected': $r('app.string.xiaozhi_connected'),
  'xiaozhi_unreachable': $r('app.string.xiaozhi_unreachable'),
  'xiaozhi_tls': $r('app.string.xiaozhi_tls'),
  'xiaozhi_not_an_endpoint': $r('app.string.xiaozhi_not_an_endpoint'),
  'xiaozhi_rejected': $r('app.string.xiaozhi_rejected'),
  'xiaozhi_closed': $r('app.string.xiaozhi_closed'),
  'xiaozhi_lost': $r('app.string.xiaozhi_lost'),
  'viewer': $r('app.string.viewer'),
  'operator': $r('app.string.operator'),
  'owner': $r('app.string.owner'),
  'model': $r('app.string.model'),
  'voice': $r('app.string.voice'),
  'baseUrl': $r('app.string.base_url'),
  'extraBody': $r('app.string.extra_body'),
  'apiKey': $r('app.string.api_key'),
  'speechUrl': $r('app.string.speech_url'),
  'speechKey': $r('app.string.speech_key'),
  'recognitionModel': $r('app.string.recognition_model'),
  'speechModel': $r('app.string.speech_model')
};

/** One of the app's own words. Those for devices and commands come from the library. */
export function say(word: string): ResourceStr {
  return Object.keys(WORDS).includes(word) ? WORDS[word] : word;
}

export function colourOf(outcome: string): Resource {
  if (['confirmed', 'answered', 'online'].includes(outcome)) {
    return $r('app.color.good');
  }
  return ['refused', 'offline'].includes(outcome) ? $r('app.color.problem') : $r('app.color.doubt');
}
