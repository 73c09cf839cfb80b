import { AppView } from '../model/AppModel';
import { ActivityPane } from '../panes/ActivityPane';
import { ApprovalsPane } from '../panes/ApprovalsPane';
import { BoardsPane } from '../panes/BoardsPane';
import { ChatPane } from '../panes/ChatPane';
import { ConnectPane } from '../panes/ConnectPane';
import { DetailsPane } from '../panes/DetailsPane';
import { EndpointsPane } from '../panes/EndpointsPane';
import { HomePane } from '../panes/HomePane';
import { JoiningPane } from '../panes/JoiningPane';
import { NotificationsPane } from '../panes/NotificationsPane';
import { Choice, GAP, Problem, app } from '../panes/Parts';
import { RoutinesPane } from '../panes/RoutinesPane';
import { SelfTestPane } from '../panes/SelfTestPane';
import { SetupPane } from '../panes/SetupPane';
import { XiaozhiPane } from '../panes/XiaozhiPane';

const HUB_TABS = ['home', 'assistant', 'activity', 'routines', 'boards', 'connect', 'settings'];
const NODE_TABS = ['boards', 'settings'];

@Entry
@Component
struct Index {
  @State view: AppView = app().view();
  @State wanted: string = '';

  aboutToAppear(): void {
    app().observe((view: AppView) => this.view = view);
  }

  build() {
    Column({ space: GAP }) {
      if (this.view.phase === 'running') {
        Choice({ options: this.tabs(), chosen: this.tab(), onChoose: (tab: string) => this.wanted = tab })
      }
      ApprovalsPane()
      Scroll() {
        Column({ space: GAP }) {
          if (this.view.phase === 'running') {
            this.running()
          } else if (this.view.phase === 'setup') {
            SetupPane()
          } else if (this.view.phase === 'starting') {
            Text($r('app.string.starting'))
          } else {
            this.stopped()
          }
        }
        .alignItems(HorizontalAlign.Start)
        .width('100%')
      }
      .align(Alignment.Top)
      .layoutWeight(1)
      NotificationsPane()
    }
    .padding(GAP)
    .width('100%')
    .height('100%')
    .backgroundColor($r('app.color.background'))
  }

  @Builder
  running() {
    if (this.tab() === 'home' && this.view.showsDetails) {
      DetailsPane()
    } else if (this.tab() === 'home') {
      Column() {
        HomePane()
      }
      .enabled(!this.view.hasMoved)
    } else if (this.tab() === 'assistant') {
      ChatPane()
    } else if (this.tab() === 'activity') {
      ActivityPane()
    } else if (this.tab() === 'routines') {
      RoutinesPane()
    } else if (this.tab() === 'boards') {
      BoardsPane()
      JoiningPane()
    } else if (this.tab() === 'connect') {
      ConnectPane()
    } else {
      Text(this.view.boardId).fontSize(20).fontWeight(FontWeight.Bold)
      Button($r('app.string.set_up')).onClick(() => app().setUp())
      if (this.view.isHub) {
        EndpointsPane()
        XiaozhiPane()
      }
      SelfTestPane()
    }
  }

  @Builder
  stopped() {
    if (this.view.phase === 'permission_denied') {
      Text($r('app.string.permission_denied'))
      Button($r('app.string.grant')).onClick(() => app().grantPermission())
    } else {
      Text($r('app.string.start_failed'))
      Button($r('app.string.retry')).onClick(() => app().start())
    }
    Problem({ text: this.view.problem })
    Button($r('app.string.set_up')).onClick(() => app().setUp())
    SelfTestPane()
  }

  private tabs(): string[] {
    return this.view.isHub ? HUB_TABS : NODE_TABS;
  }

  private tab(): string {
    return this.tabs().includes(this.wanted) ? this.wanted : this.tabs()[0];
  }
}
