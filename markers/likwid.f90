! memsat's region markers for `use likwid`. Compile this file with your own compiler. MIT OR Apache-2.0.
module likwid
  implicit none
  interface
    subroutine likwid_markerInit()
    end subroutine
    subroutine likwid_markerThreadInit()
    end subroutine
    subroutine likwid_markerNextGroup()
    end subroutine
    subroutine likwid_markerClose()
    end subroutine
    subroutine likwid_markerRegisterRegion(tag)
      character(*), intent(in) :: tag
    end subroutine
    subroutine likwid_markerStartRegion(tag)
      character(*), intent(in) :: tag
    end subroutine
    subroutine likwid_markerStopRegion(tag)
      character(*), intent(in) :: tag
    end subroutine
    subroutine likwid_markerResetRegion(tag)
      character(*), intent(in) :: tag
    end subroutine
    subroutine likwid_markerGetRegion(tag, events, values, seconds, calls)
      character(*), intent(in) :: tag
      integer, intent(inout) :: events
      double precision, intent(inout) :: values(*)
      double precision, intent(out) :: seconds
      integer, intent(out) :: calls
    end subroutine
    subroutine likwid_markerWriteFile(path)
      character(*), intent(in) :: path
    end subroutine
    subroutine memsat_markerBytes(tag, bytes)
      character(*), intent(in) :: tag
      double precision, intent(in) :: bytes
    end subroutine
    subroutine memsat_markerReadWrite(tag, bytes_read, bytes_written)
      character(*), intent(in) :: tag
      double precision, intent(in) :: bytes_read, bytes_written
    end subroutine
    subroutine memsat_markerFlops(tag, flops)
      character(*), intent(in) :: tag
      double precision, intent(in) :: flops
    end subroutine
  end interface
end module
