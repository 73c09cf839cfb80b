import { HomeNotification } from 'harmony-mcp';
import { NotificationsView } from '../model/NotificationsModel';
import { GAP, app } from './Parts';

/** It lies below the controls, so that a new notification moves none of them under a finger. */
@Component
export struct NotificationsPane {
  @State view: NotificationsView = app().notifications.view();

  aboutToAppear(): void {
    app().notifications.observe((view: NotificationsView) => this.view = view);
  }

  build() {
    Column({ space: GAP }) {
      ForEach(this.view.notifications.slice(0, 1), (notification: HomeNotification) => {
        Text(`${new Date(notification.time).toLocaleString()} · ${notification.text}`)
        Button($r('app.string.dismiss')).onClick(() => app().notifications.dismiss(notification.id))
      }, (notification: HomeNotification) => notification.id)
    }
    .alignItems(HorizontalAlign.Start)
    .width('100%')
  }
}
