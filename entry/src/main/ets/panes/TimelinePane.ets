import { Timeline, TimelineLine } from '../model/Views';
import { Outcome, Problem, phrase } from './Parts';

@Component
export struct TimelinePane {
  @Prop timeline: Timeline;

  build() {
    Column({ space: 8 }) {
      Problem({ text: this.timeline.note })
      if (this.timeline.lines.length === 0) {
        Text(phrase('nothing_yet'))
      }
      ForEach(this.timeline.lines, (line: TimelineLine) => {
        Text(line.text)
        if (line.told) {
          Outcome({ outcome: line.told?.outcome, word: line.told?.word, detail: line.told?.sentence })
        }
        Text(`${line.day} ${line.clock} ${line.who}`).fontSize(12).fontColor($r('app.color.secondary_text'))
        Divider()
      })
    }
    .alignItems(HorizontalAlign.Start)
  }
}
