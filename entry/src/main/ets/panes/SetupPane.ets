import { Part } from '../model/Settings';
import { SetupView } from '../model/SetupModel';
import { Choice, GAP, Problem, app } from './Parts';
import { say } from './Words';

@Component
export struct SetupPane {
  @State view: SetupView = app().setup.view();

  aboutToAppear(): void {
    app().setup.observe((view: SetupView) => this.view = view);
  }

  build() {
    Column({ space: GAP }) {
      Text($r('app.string.set_up')).fontSize(24).fontWeight(FontWeight.Bold)
      Choice({ options: ['hub', 'node', 'demo'], chosen: this.view.part, onChoose: (part: string) => app().setup.choose(part as Part) })
      Text(say(`${this.view.part}_hint`)).fontColor($r('app.color.secondary_text'))
      if (this.view.part !== 'demo') {
        Button($r('app.string.pick_home')).onClick(() => app().setup.pickHome())
        Text(this.view.homeName === '' ? $r('app.string.no_home') : this.view.homeName)
        TextInput({ placeholder: $r('app.string.board_name'), text: this.view.boardId })
          .maxLength(40)
          .onChange((text: string) => app().setup.name(text))
        Flex({ wrap: FlexWrap.Wrap }) {
          ForEach(this.view.boardsInHome, (id: string) => {
            Button(id).margin(4).onClick(() => app().setup.name(id))
          })
        }
        if (this.view.isStranger) {
          Text($r('app.string.stranger')).fontColor($r('app.color.doubt'))
        }
      }
      if (this.view.part === 'node') {
        TextInput({ placeholder: $r('app.string.join_code'), text: this.view.joinCode })
          .type(InputType.Password)
          .onChange((text: string) => app().setup.join(text))
      }
      Problem({ text: this.view.problem })
      Button($r('app.string.finish')).enabled(this.view.mayFinish).onClick(() => app().setup.finish())
    }
    .alignItems(HorizontalAlign.Start)
  }
}
