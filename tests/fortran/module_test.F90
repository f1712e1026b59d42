! The module reprotune, against sums of whole numbers, which Fortran's own `sum` gets exactly right.
module kernel
  use reprotune
  implicit none
  real(8), target :: counts(40, 3) = 0
  integer :: tiles_seen = 0
contains
  subroutine count_up(param)
    type(reprotune_param), intent(in) :: param
    counts = counts + 1
    tiles_seen = ior(tiles_seen, int(param%knobs(1)))
  end subroutine
end module

program module_test
#ifdef WITH_MPI
  use mpi
#endif
  use kernel
  implicit none
  real(8), allocatable :: x(:, :, :, :), y(:, :, :, :)
  logical, allocatable :: mask(:, :, :, :)
  type(reprotune_tuner) :: tuner
  type(reprotune_accumulator) :: sums(3)
  integer :: i, status

  allocate (x(1500, 3, 4, 2), y(1500, 3, 4, 2))
  call random_number(x)
  call random_number(y)
  x = anint(2000 * x - 1000)
  y = anint(20 * y)
  mask = y > 6

  call expect(reprotune_sum([1d100, 1d0, -1d100]) == 1, "a sum that cancels")
  call expect(reprotune_sum([1.0, 2.0**(-24), 2.0**(-80)]) == 1 + 2.0**(-23), "one rounding to single precision")
  call expect(reprotune_sum(x) == sum(x), "a whole array")
  call expect(reprotune_sum(x(1499:2:-3, :, 2:3, 1)) == sum(x(1499:2:-3, :, 2:3, 1)), "a section with strides")
  call expect(reprotune_sum(x(5, :, :, :), mask(5, :, :, :)) == sum(x(5, :, :, :), mask(5, :, :, :)), "short columns")
  call expect(reprotune_sum(x(1:0, :, 1, 1)) == 0, "an empty section")
  call expect(reprotune_dot(x, y, mask) == sum(x * y, mask), "a masked dot product")
  call expect(reprotune_dot(real(x(:, 1, 1, 1)), real(y(:, 1, 1, 1))) == real(sum(x(:, 1, 1, 1) * y(:, 1, 1, 1))), &
              "a dot product in single precision")
  where (.not. mask) x = transfer(-1_8, 1d0)
  call expect(reprotune_sum(x, mask) == sum(x, mask), "NaN where the mask is false")
  call masked_points_are_not_touched()

#ifdef WITH_MPI
  call MPI_Init(status)
  call expect(reprotune_sum([3d0], comm=MPI_COMM_WORLD) == 6, "a communicator of the module mpi")
  do i = 1, 3
    call reprotune_add(sums(i), [real(i, 8)])
  end do
  call reprotune_allreduce(sums(1:3:2), MPI_COMM_WORLD)
  call expect(all(reprotune_value(sums) == [2, 2, 6]), "several sums at once")
  call reprotune_create(tuner, MPI_COMM_SELF)
#else
  call reprotune_create(tuner)
#endif

  do i = 1, 6
    call reprotune_launch(tuner, "count_up", count_up, [reprotune_declare(counts, reprotune_updates)], &
                          knobs=[reprotune_knob("tile", [1, 2, 4])], numerics=reprotune_invariant)
  end do
  call expect(all(counts == 6) .and. tiles_seen == 7, "tuning tries each value, and leaves no trace")
  call reprotune_launch(tuner, "no_values", count_up, [reprotune_declare(counts, reprotune_updates)], &
                        knobs=[reprotune_knob("tile", [(i, i = 1, 0)])], stat=status)
  call expect(status /= 0 .and. index(reprotune_last_error(), "tile") > 0, "an error has its message")
  call reprotune_finalize(tuner)
#ifdef WITH_MPI
  call MPI_Finalize(status)
#endif

contains

  ! A raised flag would be a crash under -ffpe-trap.
  subroutine masked_points_are_not_touched()
    use, intrinsic :: ieee_arithmetic
    real(8) :: filled(100)
    real(4) :: unset(100)
    logical :: wet(100), raised(size(ieee_usual))
    wet = [(mod(i, 2) == 0, i = 1, 100)]
    filled = merge(2d0, huge(1d0), wet)
    unset = transfer(merge(transfer(2.0, 0), int(z'7fa00000'), wet), unset)  ! Signalling NaNs.
    call ieee_set_flag(ieee_usual, .false.)
    call expect(reprotune_dot(filled, filled, wet) == 200, "a fill value where the mask is false")
    call expect(reprotune_sum(unset, wet) == 100, "unset points where the mask is false")
    call ieee_get_flag(ieee_usual, raised)
    call expect(.not. any(raised), "no arithmetic where the mask is false")
  end subroutine

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop "failed: "//what
  end subroutine

end program
