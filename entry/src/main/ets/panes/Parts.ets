import { APP_MODEL, AppModel } from '../model/AppModel';
import { colourOf, say } from './Words';

export const GAP = 12;

export function app(): AppModel {
  return AppStorage.get<AppModel>(APP_MODEL) as AppModel;
}

/** One of the phrases that a hub shares with its page. */
export function phrase(key: string): string {
  return app().session.say(key);
}

@Component
export struct Problem {
  @Prop text: string;

  build() {
    if (this.text !== '') {
      Text(this.text).fontColor($r('app.color.problem')).width('100%')
    }
  }
}

/** A word in the colour of its outcome, and then a sentence. */
@Component
export struct Outcome {
  @Prop outcome: string;
  @Prop word: ResourceStr;
  @Prop detail: string;

  build() {
    Text() {
      Span(this.word).fontColor(colourOf(this.outcome)).fontWeight(FontWeight.Bold)
      Span(` ${this.detail}`).fontColor($r('app.color.secondary_text'))
    }
  }
}

@Component
export struct Pill {
  @Prop label: ResourceStr;
  @Prop isChosen: boolean;
  onTap: () => void = () => {};

  build() {
    Button(this.label)
      .fontColor(this.isChosen ? $r('app.color.card') : $r('app.color.accent'))
      .backgroundColor(this.isChosen ? $r('app.color.accent') : $r('app.color.card'))
      .border({ width: 1, color: $r('app.color.accent') })
      .margin(4)
      .onClick(() => this.onTap())
  }
}

/** A row of buttons, of which one may be the chosen one. It moves only when `chosen` does. */
@Component
export struct Choice {
  @Prop options: string[];
  @Prop chosen: string;
  prefix: string = '';
  onChoose: (option: string) => void = () => {};

  build() {
    Flex({ wrap: FlexWrap.Wrap }) {
      ForEach(this.options, (option: string) => {
        Pill({ label: say(this.prefix + option), isChosen: option === this.chosen, onTap: () => this.onChoose(option) })
      })
    }
  }
}
