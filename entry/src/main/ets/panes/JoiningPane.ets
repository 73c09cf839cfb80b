import { KnownBoard } from 'harmony-mcp';
import { JoiningView } from '../model/JoiningModel';
import { GAP, Problem, app } from './Parts';
import { say } from './Words';

@Component
export struct JoiningPane {
  @State view: JoiningView = app().joining.view();
  @State boardId: string = '';

  aboutToAppear(): void {
    app().joining.observe((view: JoiningView) => this.view = view);
    app().joining.watch();
  }

  aboutToDisappear(): void {
    app().joining.stopWatching();
  }

  build() {
    Column({ space: GAP }) {
      if (this.view.status !== undefined) {
        Text(say(`join_${this.view.status}`))
      }
      if (app().view().isHub) {
        Text($r('app.string.join_codes')).fontSize(20).fontWeight(FontWeight.Bold)
        ForEach(this.view.boards, (board: KnownBoard) => {
          Row({ space: GAP }) {
            Text(board.id).layoutWeight(1)
            Text(say(board.standing))
            if (board.standing !== 'removed') {
              Button($r('app.string.remove')).onClick(() => app().joining.remove(board.id))
            }
          }
        })
        TextInput({ placeholder: $r('app.string.joining_board') }).onChange((text: string) => this.boardId = text)
        Button($r('app.string.make_code')).onClick(() => app().joining.add(this.boardId))
      }
      if (this.view.code !== '') {
        Text(this.view.code).copyOption(CopyOptions.LocalDevice)
        Text($r('app.string.code_once')).fontColor($r('app.color.doubt'))
        Button($r('app.string.hide')).onClick(() => app().joining.hideCode())
      }
      Problem({ text: this.view.problem })
    }
    .alignItems(HorizontalAlign.Start)
  }
}
