import { ActionButton, LabelledValue } from 'harmony-mcp';
import { Card, Dial, Reading } from '../model/Card';
import { GAP, Outcome, Pill, app, phrase } from './Parts';

/** One device. The library says what is on its card, and its words are shown as they come. */
@Component
export struct CardPane {
  @Prop card: Card;

  build() {
    Column({ space: 8 }) {
      Row({ space: 8 }) {
        Text(this.card.name).fontSize(18).layoutWeight(1)
        if (this.card.isVirtual) {
          Text($r('app.string.virtual')).fontSize(12).fontColor($r('app.color.secondary_text'))
        }
        Text(this.card.isOnline ? this.card.state : $r('app.string.offline'))
        Button('›').accessibilityText(phrase('details')).onClick(() => app().details.open(this.card.id))
      }
      ForEach(this.card.dials, (dial: Dial) => {
        this.reading(dial.control.label, dial.text)
        if (dial.control.type === 'slider') {
          this.slider(dial)
        } else if (dial.control.type === 'text' || dial.control.type === 'number') {
          this.field(dial)
        } else {
          this.options(dial)
        }
      })
      ForEach(this.card.readings, (reading: Reading) => {
        this.reading(reading.label, reading.text)
      })
      // Buttons, because a Toggle would move before the device had confirmed.
      ForEach(this.card.buttons, (row: ActionButton[]) => {
        Flex({ wrap: FlexWrap.Wrap }) {
          ForEach(row, (button: ActionButton) => {
            Pill({ label: button.label, isChosen: false, onTap: () => app().home.command(this.card.id, button.action) })
          })
        }
      })
      if (this.card.last) {
        Outcome({ outcome: this.card.last?.outcome, word: this.card.last?.word, detail: this.card.last?.sentence })
      }
    }
    .id(this.card.id)
    .alignItems(HorizontalAlign.Start)
    .width(320)
    .margin(4)
    .padding(GAP)
    .borderRadius(GAP)
    .backgroundColor($r('app.color.card'))
  }

  @Builder
  reading(label: string, text: string) {
    Row() {
      Text(label).fontColor($r('app.color.secondary_text')).layoutWeight(1)
      Text(text).constraintSize({ maxWidth: '70%' })
    }
  }

  @Builder
  slider(dial: Dial) {
    Slider({ value: Number(dial.value ?? dial.control.range!.min), min: dial.control.range!.min, max: dial.control.range!.max, step: dial.control.range!.step })
      // Otherwise a finger that lands here to scroll the page would move it.
      .sliderInteractionMode(SliderInteraction.SLIDE_ONLY)
      .onChange((value: number, mode: SliderChangeMode) => {
        if (mode === SliderChangeMode.End) {
          app().home.slide(this.card.id, dial, value);
        }
      })
  }

  @Builder
  field(dial: Dial) {
    Row({ space: 8 }) {
      TextInput({ placeholder: dial.control.label, text: app().home.draft(this.card.id, dial) })
        .layoutWeight(1)
        .onChange((text: string) => app().home.edit(this.card.id, dial, text))
        .onSubmit(() => app().home.sendDraft(this.card.id, dial))
      Button($r('app.string.set')).onClick(() => app().home.sendDraft(this.card.id, dial))
    }
  }

  @Builder
  options(dial: Dial) {
    Flex({ wrap: FlexWrap.Wrap }) {
      ForEach(dial.control.options, (option: LabelledValue) => {
        Pill({ label: option.label, isChosen: option.value === dial.value, onTap: () => app().home.choose(this.card.id, dial.control, option.value) })
      })
    }
  }
}
