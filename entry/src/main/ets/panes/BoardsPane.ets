import { NearbyBoard } from 'harmony-mcp';
import { BoardRow, BoardsView } from '../model/BoardsModel';
import { GAP, Outcome, Problem, app } from './Parts';
import { say } from './Words';

@Component
export struct BoardsPane {
  @State view: BoardsView = app().boards.view();

  aboutToAppear(): void {
    app().boards.observe((view: BoardsView) => this.view = view);
    app().boards.refresh();
  }

  build() {
    Column({ space: GAP }) {
      ForEach(this.view.boards, (board: BoardRow) => {
        Text(board.name).fontSize(18)
        Outcome({ outcome: board.state, word: say(board.state), detail: board.detail })
        if (board.technical !== '') {
          Text(board.technical).fontSize(12).fontColor($r('app.color.secondary_text'))
        }
        Divider()
      })
      if (this.view.isSearching) {
        Text($r('app.string.searching'))
        Button($r('app.string.stop')).onClick(() => app().boards.stopSearching())
      } else {
        Button($r('app.string.search')).onClick(() => app().boards.search())
      }
      ForEach(this.view.found, (board: NearbyBoard) => {
        Row() {
          Text(board.name).layoutWeight(1)
          Button($r('app.string.pair')).enabled(!this.view.isPairing).onClick(() => app().boards.pair(board.id))
        }
      })
      if (this.view.isPairing) {
        Text($r('app.string.pairing'))
      }
      Problem({ text: this.view.problem })
    }
    .alignItems(HorizontalAlign.Start)
  }
}
