import { DetailsView } from '../model/DetailsModel';
import { Plotted } from '../model/Views';
import { GAP, Outcome, Pill, Problem, app, phrase } from './Parts';
import { TimelinePane } from './TimelinePane';

@Component
export struct DetailsPane {
  @State view: DetailsView = app().details.view();

  aboutToAppear(): void {
    app().details.observe((view: DetailsView) => this.view = view);
  }

  build() {
    Column({ space: GAP }) {
      Row() {
        Text(this.view.details?.name).fontSize(20).fontWeight(FontWeight.Bold).layoutWeight(1)
        Button(phrase('close')).onClick(() => app().details.close())
      }
      Problem({ text: this.view.problem })
      if (this.view.plot) {
        this.plot()
      }
      TextInput({ placeholder: phrase('name'), text: this.view.details?.name }).onChange((text: string) => app().details.name = text)
      TextInput({ placeholder: phrase('room'), text: this.view.details?.room }).onChange((text: string) => app().details.room = text)
      Button(phrase('save')).onClick(() => app().details.save())
      if (this.view.saved) {
        Outcome({ outcome: this.view.saved?.outcome, word: this.view.saved?.word, detail: this.view.saved?.sentence })
      }
      TimelinePane({ timeline: this.view.timeline })
    }
    .alignItems(HorizontalAlign.Start)
  }

  @Builder
  plot() {
    Flex({ wrap: FlexWrap.Wrap }) {
      ForEach(this.view.details?.plots ?? [], (it: Plotted) => {
        Pill({ label: it.label, isChosen: it.property === this.view.property, onTap: () => app().details.draw(it.property, this.view.span) })
      })
      ForEach(['day', 'week'], (span: string) => {
        Pill({ label: phrase(span), isChosen: span === this.view.span, onTap: () => app().details.draw(this.view.property, span) })
      })
    }
    Shape() {
      ForEach(this.view.plot!.gaps, (gap: number[]) => {
        Rect().width(gap[1]).height(this.view.plot!.height).offset({ x: gap[0] }).fill($r('app.color.background'))
      })
      ForEach(this.view.plot!.lines, (points: number[][]) => {
        Polyline().points(points).fillOpacity(0).stroke($r('app.color.accent')).strokeWidth(2)
      })
    }
    .viewPort({ width: this.view.plot!.width, height: this.view.plot!.height })
    .width('100%')
    .aspectRatio(this.view.plot!.width / this.view.plot!.height)
    .backgroundColor($r('app.color.card'))

    Text(`${this.view.plot!.start} – ${this.view.plot!.end}`).fontColor($r('app.color.secondary_text'))
    Text(this.view.plot!.sentences.join('\n'))
  }
}
